import { ElMessageBox } from "element-plus";
import { api } from "./api.js";
import { tree } from "./forms.js";

/** @typedef {{ id: number, name: string }} Product */

const ProductForm = {
  props: ["product"],
  emits: ["save", "cancel"],
  data() {
    return {
      form: { ...this.product },
      brands: ["Alder & Co", "Birchwood", "Casa Nova", "Fjord", "Fjord Kids", "Hearth", "Kestrel", "Loom", "Meadow", "Nordlys", "Tundra"],
      tags: ["New", "Eco", "Handmade", "Outdoor", "Sale"],
      categories: tree({ Furniture: { Seating: ["Chairs", "Sofas"], Storage: ["Shelves", "Wardrobes"] }, Lighting: ["Ceiling", "Desk lamps"] }),
    };
  },
  template: `
    <el-form ref="fields" :model="form" label-width="auto">
      <el-form-item label="Name" prop="name" :rules="{ required: true, message: 'Please enter a name' }"><el-input v-model="form.name" /></el-form-item>
      <el-form-item label="Brand">
        <el-select v-model="form.brand" filterable><el-option v-for="brand in brands" :key="brand" :label="brand" :value="brand" /></el-select>
      </el-form-item>
      <el-form-item label="Category"><el-cascader v-model="form.category" :options="categories" /></el-form-item>
      <el-form-item label="Tags">
        <el-select v-model="form.tags" multiple><el-option v-for="tag in tags" :key="tag" :label="tag" :value="tag" /></el-select>
      </el-form-item>
      <el-form-item label="Price"><el-input-number v-model="form.price" :precision="2" :min="0" :controls="false" /></el-form-item>
      <el-form-item label="Stock"><el-input-number v-model="form.stock" :min="0" /></el-form-item>
      <el-form-item label="Featured"><el-switch v-model="form.featured" /></el-form-item>
      <el-button @click="$emit('cancel')">Cancel</el-button>
      <el-button type="primary" @click="$refs.fields.validate((valid) => { if (valid) $emit('save', form) })">Save</el-button>
    </el-form>`,
};

export const Products = {
  components: { ProductForm },
  data: () => ({
    ...{ items: [], query: new URLSearchParams(location.search).get("q") ?? "", statuses: [], sort: {}, page: 1 },
    ...{ creating: false, editing: false, edited: null },
    filters: ["Active", "Draft", "Sold out", "Archived"].map((value) => ({ text: value, value })),
  }),
  computed: {
    rows() {
      const { prop, order } = this.sort;
      const rows = this.items.filter((row) => !this.statuses.length || this.statuses.includes(row.status));
      return order ? rows.sort((a, b) => ((a[prop] > b[prop]) - (a[prop] < b[prop])) * (order === "ascending" ? 1 : -1)) : rows;
    },
  },
  mounted() {
    this.load();
  },
  methods: {
    async load() {
      this.items = (await api("GET", `products?q=${encodeURIComponent(this.query)}`))?.items ?? [];
      this.page = 1;
    },
    /** @type {(method: string, id: number | undefined, body: object | undefined, message: string) => Promise<void>} */
    async write(method, id, body, message) {
      if (!(await api(method, id ? `products/${id}` : "products", body, message))) return;
      this.creating = this.editing = false;
      await this.load();
    },
    /** @type {(command: "rename" | "archive", product: Product) => Promise<void>} */
    async run(command, { id, name }) {
      if (command === "rename") {
        const answer = await ElMessageBox.prompt("New name", "Rename product", { inputValue: name }).catch(() => null);
        if (answer) await this.write("PATCH", id, { name: answer.value }, "Product renamed");
      } else if (await ElMessageBox.confirm(`${name} will leave the shop. Continue?`, "Archive product", { type: "warning" }).catch(() => null)) {
        await this.write("PATCH", id, { status: "Archived" }, "Product archived");
      }
    },
  },
  template: `
    <h1>Products</h1>
    <div class="bar">
      <el-input v-model="query" placeholder="Search products" clearable style="width: 360px" @change="load" />
      <el-button type="primary" @click="creating = true">New product</el-button>
    </div>
    <el-table :data="rows.slice(page * 10 - 10, page * 10)" row-key="id" @sort-change="sort = $event" @filter-change="statuses = $event.status; page = 1">
      <el-table-column prop="name" label="Name" sortable="custom" width="460" />
      <el-table-column prop="price" label="Price" sortable="custom" />
      <el-table-column prop="stock" label="Stock" />
      <el-table-column prop="status" label="Status" column-key="status" :filters="filters" />
      <el-table-column label="Operations" width="260">
        <template #default="{ row }">
          <el-button size="small" @click="edited = row; editing = true">Edit</el-button>
          <el-popconfirm title="Delete this product?" @confirm="write('DELETE', row.id, undefined, 'Product deleted')">
            <template #reference><el-button size="small" type="danger">Delete</el-button></template>
          </el-popconfirm>
          <el-dropdown style="margin-left: 12px" @command="run($event, row)">
            <el-button size="small">More</el-button>
            <template #dropdown>
              <el-dropdown-menu>
                <el-dropdown-item command="rename">Rename</el-dropdown-item>
                <el-dropdown-item command="archive">Archive</el-dropdown-item>
              </el-dropdown-menu>
            </template>
          </el-dropdown>
        </template>
      </el-table-column>
    </el-table>
    <el-pagination v-model:current-page="page" :total="rows.length" layout="total, prev, pager, next, jumper" />
    <el-dialog v-model="creating" title="New product" width="560" destroy-on-close>
      <product-form :product="{ tags: [], price: 10, stock: 1, featured: false }" @save="write('POST', undefined, $event, 'Product created')" @cancel="creating = false" />
    </el-dialog>
    <el-drawer v-model="editing" title="Edit product" size="480" destroy-on-close>
      <product-form :key="edited.id" :product="edited" @save="write('PATCH', edited.id, $event, 'Product saved')" @cancel="editing = false" />
    </el-drawer>`,
};
